"""The commands as JSON Schema. `npm run types` turns this into the page's `api.d.ts`."""

import json
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode, models_json_schema
from pydantic_core import CoreSchema

from app.server.commands.registry import COMMANDS, Failure
from app.server.views.picture import PictureView


class _ForTypeScript(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        """A title would make a named type of every field."""
        return False

    def field_is_required(self, field: Any, total: bool) -> bool:
        """A reply has every field, also those that have a default."""
        return self.mode == "serialization" or super().field_is_required(field, total)

    def model_schema(self, schema: Any) -> dict[str, Any]:
        """In TypeScript, `{}` would allow anything."""
        described = super().model_schema(schema)
        return described if described["properties"] else described | {"tsType": "Record<string, never>"}

    def tuple_schema(self, schema: Any) -> dict[str, Any]:
        """In the older form that json-schema-to-typescript reads."""
        described = super().tuple_schema(schema)
        return {"items" if key == "prefixItems" else key: value for key, value in described.items()}

    def default_schema(self, schema: Any) -> dict[str, Any]:
        """A default beside a reference would copy the type that it names."""
        inner: CoreSchema = schema["schema"]
        return self.generate_inner(inner)


def _closed(properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def api_schema() -> dict[str, Any]:
    asked: JsonSchemaMode = "validation"
    told: JsonSchemaMode = "serialization"
    models = [pair for each in COMMANDS.values() for pair in ((each.request, asked), (each.reply, told))]
    named, shared = models_json_schema([*models, (Failure, told), (PictureView, told)], schema_generator=_ForTypeScript)
    commands = {
        name: _closed({"request": named[each.request, asked], "reply": named[each.reply, told]})
        for name, each in sorted(COMMANDS.items())
    }
    parts = {"commands": _closed(commands), "failure": named[Failure, told], "picture": named[PictureView, told]}
    return {"title": "Api", **_closed(parts), **shared}


if __name__ == "__main__":
    print(json.dumps(api_schema()))
