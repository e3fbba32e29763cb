"""Phrases that several checks share."""


def metric_name(metric: str) -> str:
    return metric.replace("_", " ")
