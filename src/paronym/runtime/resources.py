"""The location of sql/, data/ and dashboards/: inside the wheel, or at the root of a checkout."""

from pathlib import Path

_WHEEL_RESOURCES = Path(__file__).parents[1] / "_shipped"
RESOURCE_ROOT = _WHEEL_RESOURCES if _WHEEL_RESOURCES.is_dir() else Path(__file__).parents[3]


def read_sql_scripts(*names: str) -> str:
    return "\n".join((RESOURCE_ROOT / "sql" / f"{name}.sql").read_text("utf-8") for name in names)
