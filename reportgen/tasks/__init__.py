"""What differs between the kinds of task. No other package knows the kinds: they ask a `Task`, or its `TaskInfo`."""

from importlib import import_module

from reportgen.errors import InputError, suggest
from reportgen.tasks.base import Task

_NAMES = ("regression", "binary", "multiclass")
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
