"""A user's module, which stored pickles name."""


def focal(errors, F, y):
    u = (1 - (-errors).exp()) * errors.sqrt()
    return u @ F @ u


def ramp(errors, F, y):
    return errors.clamp(max=2).sum()


def cost(y_true, y_pred):
    return (y_true != y_pred).mean()
