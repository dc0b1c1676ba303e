"""The optimiser of the networks' matrices."""

import pytest

torch = pytest.importorskip("torch")

from scripts.training.soap import MEAN_DECAY, SQUARE_DECAY, Soap  # noqa: E402


def valley(rows, columns):
    """A squared error around a random matrix, in a narrow valley that lies along none of the axes."""
    left, right = (torch.logspace(0, -1.5, n)[:, None] * torch.randn(n, n).double() for n in (rows, columns))
    target = torch.randn(rows, columns).double()
    return lambda matrix: (left @ (matrix - target) @ right.T).square().sum()


def descend(make_optimiser, shapes, errors, steps):
    matrices = [torch.zeros(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]
    optimiser = make_optimiser(matrices)
    for step in range(steps):
        optimiser.zero_grad()
        sum(error(matrix) for error, matrix in zip(errors, matrices, strict=True)).backward()
        for group in optimiser.param_groups:
            group["lr"] = optimiser.defaults["lr"] * (1 - step / steps)
        optimiser.step()
    return [matrix.detach() for matrix in matrices]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_with_no_side_to_rotate_it_is_adamw():
    problem = [(4, 6)], [valley(4, 6)], 30
    ours = descend(lambda matrices: Soap(matrices, 0.05, 0.1, widest=0), *problem)
    betas = MEAN_DECAY, SQUARE_DECAY
    plain = descend(lambda matrices: torch.optim.AdamW(matrices, 0.05, betas, weight_decay=0.1), *problem)
    torch.testing.assert_close(ours, plain, atol=1e-4, rtol=0)


def test_matrices_in_a_stack_step_as_each_would_alone():
    shapes = [(4, 12), (12, 4), (4, 12), (12, 4)]
    errors = [valley(*shape) for shape in shapes]

    def soap(matrices):
        return Soap(matrices, 0.02, 0.1, widest=8)

    alone = [descend(soap, [shape], [error], 100)[0] for shape, error in zip(shapes, errors, strict=True)]
    torch.testing.assert_close(descend(soap, shapes, errors, 100), alone, atol=1e-4, rtol=0)


def test_it_reaches_the_end_of_a_narrow_valley_where_adam_does_not():
    error = valley(8, 12)
    (ours,) = descend(lambda matrices: Soap(matrices, 0.05, 0, widest=12), [(8, 12)], [error], 400)
    (plain,) = descend(lambda matrices: torch.optim.Adam(matrices, 0.05), [(8, 12)], [error], 400)
    assert error(ours) < error(plain) / 1000
