"""Schemas that say what a Pydantic type knows, where its own schema says less."""
