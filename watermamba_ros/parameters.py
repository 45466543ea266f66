"""The settings as ROS parameters."""

from collections.abc import Iterable
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from watermamba_ros.process import SettingError
from watermamba_ros.settings import PER_CAMERA, RULES, Rule, Settings


class Parameters:
    """Declares a node's parameters and keeps `settings` equal to them."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self.configured = False
        self.settings = Settings().updated({name: self._declare(name, rule) for name, rule in RULES.items()})
        node.add_on_set_parameters_callback(self._on_set)

    def camera_overrides(self, topic: str) -> dict[str, Any]:
        """The settings given at start for this camera alone, as `overrides.<topic>.<setting>`."""
        given = {}
        for setting in PER_CAMERA:
            name = f"overrides.{topic}.{setting}"
            if not self._node.has_parameter(name):
                about = f"{RULES[setting].description} For {topic} alone."
                descriptor = ParameterDescriptor(description=about, read_only=True, dynamic_typing=True)
                self._node.declare_parameter(name, None, descriptor)
            if (value := self._node.get_parameter(name).value) is not None:
                given[setting] = RULES[setting].accept(name, value)
        return given

    def _declare(self, name: str, rule: Rule) -> Any:
        # Dynamic typing leaves types to the rule, which takes `strength:=1` and `cameras:=/one/topic`.
        descriptor = ParameterDescriptor(description=rule.description, dynamic_typing=True)
        if rule.choices:
            descriptor.additional_constraints = f"One of: {', '.join(filter(None, rule.choices))}"
        if rule.limits:
            low, high = 0 if rule.or_zero else rule.limits[0], rule.limits[1]
            if isinstance(rule.default, float):
                descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
            else:
                descriptor.integer_range = [IntegerRange(from_value=low, to_value=high, step=1)]
        # rclpy takes an empty list for a list of bytes.
        default = (list(rule.default) or [""]) if isinstance(rule.default, tuple) else rule.default
        return self._node.declare_parameter(name, default, descriptor).value

    def _on_set(self, parameters: Iterable[Parameter]) -> SetParametersResult:
        values = {parameter.name: parameter.value for parameter in parameters if parameter.name in RULES}
        try:
            settings = self.settings.updated(values)
            for name in values:
                changed = getattr(settings, name) != getattr(self.settings, name)
                if changed and self.configured and not RULES[name].live:
                    raise SettingError(f"{name} can change only while the node is unconfigured")
        except SettingError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self.settings = settings
        return SetParametersResult(successful=True)
