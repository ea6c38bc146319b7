"""A schedule as a file for PostgreSQL's own test tools: an isolation spec, or a TAP test."""

from pgtla.workflows.hunt.decoding import tap
from pgtla.workflows.hunt.decoding.schedules import Schedule
from pgtla.workflows.hunt.decoding.spec import Spec


def scenario(schedule: Schedule) -> str:
    return tap.text(schedule) if tap.is_needed(schedule) else Spec(schedule).text


def suffix(schedule: Schedule) -> str:
    return ".pl" if tap.is_needed(schedule) else ".spec"


def expected_output(schedule: Schedule) -> str | None:
    """A TAP test holds its own answers."""
    return None if tap.is_needed(schedule) else Spec(schedule).expected_output
