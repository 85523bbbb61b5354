"""A rejection as the shell carries it: an exception, holding the problem to answer with."""

from mypy_extensions import mypyc_attr

from cornhill.model.codes import Code
from cornhill.model.errors import CornhillError
from cornhill.model.reports import OrderReport, Problem


@mypyc_attr(native_class=False)
class Refusal(CornhillError):
    """A request was turned down, and changed nothing. `problem` says why."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(f"{problem.code}: {problem.detail}")
        self.problem = problem


def refusal(code: Code, detail: str) -> Refusal:
    return Refusal(problem_report(code, detail))


def problem_report(code: Code, detail: str, order: OrderReport | None = None) -> Problem:
    return Problem(code.meaning, code.status, code, detail, code.number, order)
