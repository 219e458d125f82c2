from tuner.optimizers.baselines import RandomSearch


class AdaptiveGA(RandomSearch):
    default_generation_size = 10
