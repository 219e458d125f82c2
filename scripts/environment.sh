# Shared by `run` and `test`. Set PYTHON to choose the interpreter.
root="$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)"

# use_environment FOLDER EXTRAS: create or update a virtual environment, and put it on the PATH.
use_environment() {
    local folder="$root/$1" python="${PYTHON:-python3}"
    if ! cmp -s "$root/pyproject.toml" "$folder/installed.toml"; then
        if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
            echo "error: tuner needs Python 3.11 or later; name one with PYTHON=..." >&2
            exit 2
        fi
        echo "Setting up $1 (once)..." >&2
        "$python" -m venv "$folder"
        "$folder/bin/python" -m pip install --quiet --disable-pip-version-check -e "$root$2" >&2
        cp "$root/pyproject.toml" "$folder/installed.toml"
    fi
    PATH="$folder/bin:$PATH"
}
