"""What differs between the kinds of task. No other package knows the kinds: they ask a `Task`, or its `TaskInfo`."""

from collections.abc import Callable
from functools import partial
from importlib import import_module

from reportgen.errors import InputError, suggest
from reportgen.tasks.base import Task

_NAMES = ("regression", "tweedie", "quantile", "binary", "multiclass")
TASKS: tuple[type[Task], ...] = tuple(import_module(f"{__name__}.{name}").TASK for name in _NAMES)


def reads_classes(option: str) -> bool:
    """Whether `--task` asks for a target of classes."""
    options = {task.option: task.reads_classes for task in TASKS}
    if option not in options:
        raise InputError(f"The setting task cannot be {option!r}. {suggest(option, options)}")
    return options[option]


def task_type(option: str, classes: int) -> type[Task]:
    """The kind that `--task` means for a target with that many classes."""
    return next(task for task in TASKS if task.option == option and task.takes(classes))


def task_for_objective(objective: str) -> Callable[..., Task]:
    """The kind that judges such models as `--objective` names, with its parameter set."""
    name, colon, number = objective.strip().lower().partition(":")
    forms = {form: task for task in TASKS for form in task.objectives}
    task = next((task for form, task in forms.items() if form.partition(":")[:2] == (name, colon)), None)
    if task is None:
        raise InputError(f"The setting objective cannot be {objective!r}. {suggest(objective, forms)}")
    try:
        return partial(task, **task.parameters(name, float(number) if colon else 0))
    except ValueError as error:
        raise InputError(f"The setting objective cannot be {objective!r}. {error}") from None
