"""Several roles at once, as their caller would type them."""

from collections.abc import Mapping

from simulator.spelling import column_option, on_command_line, option


def column_options(roles: Mapping[str, str]) -> str:
    """A flag for each role on the command line, and one argument in Python."""
    if not on_command_line():
        return option("columns", dict(roles))
    return " ".join(column_option(role, header) for role, header in roles.items())
