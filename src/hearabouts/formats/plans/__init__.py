"""Floor plans from files: GeoJSON, pictures, IMDF, ROS maps and the ESPresense companion's floors."""

from hearabouts.formats.plans.reader import choose_plan, holds_plans, read_plan, read_plans

__all__ = ["choose_plan", "holds_plans", "read_plan", "read_plans"]
