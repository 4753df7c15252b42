"""What a hubverse hub's configuration says that its tables do not."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any, Self

import yaml

from simulator._utils.errors import InputError
from simulator.readers.formats.archives import File, entries
from simulator.readers.formats.files import read_bytes
from simulator.readers.numbers import truth_value
from simulator.readers.sheet import folded


def _values(allowed: dict[str, Any]) -> list[str]:
    return [str(value) for kind in ("required", "optional") for value in allowed.get(kind) or ()]


@dataclass(frozen=True)
class ModelMetadata:
    """What a model's file says of its place in the hub's ensemble. None is for what it does not say."""

    pools_hub: bool | None = None
    is_baseline: bool | None = None
    is_designated: bool | None = None
    designated_targets: tuple[str, ...] = ()

    @classmethod
    def of(cls, metadata: dict[str, Any]) -> Self:
        def flag(key: str) -> bool | None:
            return truth_value(str(metadata.get(key, "")))

        targets = metadata.get("designated_targets") or []
        targets = [targets] if isinstance(targets, str) else targets
        return cls(
            flag("ensemble_of_hub_models"),
            flag("baseline_model"),
            flag("designated_model"),
            tuple(map(folded, targets)),
        )

    def is_undesignated(self, target: str) -> bool:
        is_other_target = bool(target and self.designated_targets) and folded(target) not in self.designated_targets
        return self.is_designated is False or is_other_target


@dataclass
class HubConfig:
    """The columns that name `rounds`, targets' `names`, the `orders` of ordinal categories, and `models`' metadata.

    By target, it may also give the `time_units` of horizons and the `minima` of quantiles.
    """

    rounds: list[str] = field(default_factory=list)
    names: dict[str, str] = field(default_factory=dict)
    orders: dict[str, list[list[str]]] = field(default_factory=lambda: defaultdict(list))
    models: dict[str, ModelMetadata] = field(default_factory=dict)
    time_units: dict[str, str] = field(default_factory=dict)
    minima: dict[str, float] = field(default_factory=dict)

    @classmethod
    def of(cls, hub: File | None) -> Self:
        config = cls()
        if hub is None:
            return config
        files = entries(hub / "model-metadata") if (hub / "model-metadata").is_dir() else []
        for file in [hub / "hub-config" / "tasks.json", *files]:
            try:
                config._add(file)
            except (ValueError, KeyError, TypeError, AttributeError, yaml.YAMLError) as error:
                raise InputError(f"{file} does not follow the hubverse's schema: {error!r:.200}. Mend it.") from None
        return config

    def about(self, model: str) -> ModelMetadata:
        return self.models.get(folded(model), ModelMetadata())

    def _add(self, file: File) -> None:
        name = PurePath(file.name)
        if name.suffix in (".yml", ".yaml"):
            self.models[folded(name.stem)] = ModelMetadata.of(yaml.safe_load(read_bytes(file)))
        elif name.name == "tasks.json" and file.is_file():
            for each_round in json.loads(read_bytes(file))["rounds"]:
                if each_round.get("round_id_from_variable"):
                    self.rounds.append(str(each_round["round_id"]))
                for task in each_round["model_tasks"]:
                    self._add_task(task)

    def _add_task(self, task: dict[str, Any]) -> None:
        for about in task["target_metadata"]:
            # A hub with one target has no column for it.
            target = (about.get("target_keys") or {}).get("target", "")
            self.names[target] = about["target_name"]
            if "time_unit" in about:
                self.time_units[target] = about["time_unit"]
            minimum = task["output_type"].get("quantile", {}).get("value", {}).get("minimum")
            if minimum is not None:
                self.minima[target] = min(float(minimum), self.minima.get(target, float("inf")))
            if about["target_type"] == "ordinal" and "pmf" in task["output_type"]:
                self.orders[target].append(_values(task["output_type"]["pmf"]["output_type_id"]))
