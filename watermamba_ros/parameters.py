"""The settings as ROS parameters."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from watermamba_ros import unused_settings
from watermamba_ros.process import SettingError
from watermamba_ros.settings import PER_CAMERA, RULES, Overrides, Rule, Settings


class Parameters:
    """Declares a node's parameters, and keeps `settings` and `overrides` equal to them."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self.configured = False
        self.settings = Settings().updated({name: self._declare(name, rule) for name, rule in RULES.items()})
        self.overrides: Overrides = {}
        self._given = node._parameter_overrides  # rclpy has no other way to list what was given at start.
        self._per_camera: dict[str, tuple[str, str]] = {}  # A parameter's topic and setting, by its name.
        self._warned: set[str] = set()
        node.add_on_set_parameters_callback(self._on_set)

    def add_camera(self, topic: str) -> None:
        """Declares `overrides.<topic>.<setting>`, under the full topic and as it was spelt at start."""
        spellings = {name.split(".")[1] for name in self._given if name.startswith("overrides.")}
        for spelling in [*(each for each in sorted(spellings) if self._means(each, topic)), topic]:
            for setting in PER_CAMERA:
                name = f"overrides.{spelling}.{setting}"
                if name in self._given:
                    RULES[setting].accept(name, self._given[name].value)  # For an error in our own words.
                if not self._node.has_parameter(name):
                    self._per_camera[name] = topic, setting
                    about = f"{RULES[setting].description} For {topic} alone."
                    self._node.declare_parameter(
                        name, None, ParameterDescriptor(description=about, dynamic_typing=True)
                    )

    def unknown(self, topics: Sequence[str]) -> Iterator[str]:
        """A warning for each parameter that was given at start and that nothing has declared."""
        return unused_settings.among_names(self._given, self._node.get_parameters_by_prefix(""), topics)

    def warn_once(self, warnings: Iterable[str]) -> None:
        for warning in warnings:
            if warning not in self._warned:
                self._warned.add(warning)
                self._node.get_logger().warning(warning)

    def _means(self, spelling: str, topic: str) -> bool:
        try:
            return topic in (f"/{spelling}", self._node.resolve_topic_name(spelling))
        except RuntimeError:  # It is not a topic name.
            return False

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

    def _on_set(self, parameters: Sequence[Parameter]) -> SetParametersResult:
        values = {parameter.name: parameter.value for parameter in parameters if parameter.name in RULES}
        try:
            settings = self.settings.updated(values)
            overrides = self._overrides_with(parameters)
            for name in values:
                self._check_change(name, getattr(self.settings, name), getattr(settings, name))
        except SettingError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self.settings, self.overrides = settings, overrides
        return SetParametersResult(successful=True)

    def _overrides_with(self, parameters: Iterable[Parameter]) -> Overrides:
        overrides = {topic: dict(own) for topic, own in self.overrides.items()}
        for parameter in parameters:
            if parameter.name in self._per_camera and parameter.value is not None:
                topic, setting = self._per_camera[parameter.name]
                own, value = (
                    overrides.setdefault(topic, {}),
                    RULES[setting].accept(parameter.name, parameter.value),
                )
                self._check_change(setting, own.get(setting), value)
                own[setting] = value
        return overrides

    def _check_change(self, setting: str, old: Any, new: Any) -> None:
        if new != old and self.configured and not RULES[setting].live:
            raise SettingError(f"{setting} can change only while the node is unconfigured")
