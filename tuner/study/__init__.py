"""The one loop that every interface drives, with its workers and its log. No scikit-learn here."""
