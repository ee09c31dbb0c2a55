"""Adds to the OpenAPI document what FastAPI cannot infer, and generated clients need."""

from typing import Any

from fastapi import FastAPI

from dyetrace.api.problems import Problem

BINARY = {"schema": {"type": "string", "format": "binary"}}
ANY_FILE = {"application/octet-stream": BINARY, "*/*": BINARY}  # generators look for the first


class DocumentedApp(FastAPI):
    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        document["components"]["schemas"]["Problem"] = Problem.model_json_schema()
        for operations in document["paths"].values():
            for operation in operations.values():
                if "200" in operation["responses"]:  # a route that declares no body gives a file
                    operation["responses"]["200"].setdefault("content", ANY_FILE)
        return document
