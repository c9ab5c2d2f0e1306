import pytest
import torch

from floss.nets.batch import SymmetricProduct


@pytest.mark.parametrize(("power", "passes"), [(1, 1), (2, 2)])
def test_the_products_gradient_is_torchs_own_and_reuses_it_only_where_it_may(power, passes):
    generator = torch.Generator().manual_seed(0)
    u, G = (torch.rand(rows, 9, generator=generator) for rows in (3, 9))
    u, G, calls = u.requires_grad_(), G + G.T, []

    def times(vectors):
        calls.append(vectors)
        return vectors @ G

    ours, plain = (
        torch.autograd.grad((u**power * product).sum() / 9, u)[0]
        for product in (SymmetricProduct.apply(u, times), u @ G)
    )
    torch.testing.assert_close(ours, plain)
    assert len(calls) == passes
