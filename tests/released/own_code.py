"""A user's module, which stored pickles name."""


def focal(errors, F, y):
    u = (1 - (-errors).exp()) * errors.sqrt()
    return u @ F @ u
