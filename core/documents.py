"""Validated YAML and JSON documents: catalogues, recipes and bundle descriptions."""

from pathlib import Path
from typing import Any, Self

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from core.errors import HilumError, explain_invalid


class _StrictLoader(yaml.SafeLoader):
    """PyYAML would keep the last of two equal keys, and drop the first in silence."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        mapping, seen = super().compose_mapping_node(anchor), set()
        for key in (key for key, _ in mapping.value if isinstance(key, yaml.ScalarNode)):
            if key.value in seen:
                raise yaml.YAMLError(f"line {key.start_mark.line + 1} repeats the key `{key.value}`")
            seen.add(key.value)
        return mapping


class Document(BaseModel):
    """Immutable, and strict about unknown fields so that a typo is an error and not a default."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            if path.suffix == ".json":
                return cls.model_validate_json(path.read_bytes())
            return cls.model_validate(yaml.load(path.read_bytes(), _StrictLoader))
        except OSError as error:
            raise HilumError(f"{path}: {error.strerror}") from error
        except yaml.YAMLError as error:
            raise HilumError(f"{path} is not valid YAML: {error}") from error
        except ValidationError as error:
            raise explain_invalid(path, error) from error

    def write_yaml(self, path: Path) -> None:
        fields = self.model_dump(mode="json", exclude_defaults=True)
        text = yaml.safe_dump(fields, sort_keys=False, allow_unicode=True, default_flow_style=None, width=110)
        path.write_text(text, encoding="utf-8")
