"""The Database kind."""

from typing import Annotated

from trimtab.kubeapi import Condition, ListType, Meta, Model, Resource, Rule, field, resource

USER_PATTERN = "^[a-z][a-z0-9]{0,30}$"  # safe in SQL, and in a Secret's name
ADMIN = "postgres"

UserName = Annotated[str, Meta(pattern=USER_PATTERN, max_length=31)]


class DatabaseSpec(Model):
    image: str = "postgres:17"
    storage: Annotated[str, Meta(max_length=20), Rule("self == oldSelf", "cannot be changed")] = "1Gi"
    users: Annotated[list[UserName], ListType("set"), Meta(max_length=100)] = []
    """Each gets a Secret with its password, called DATABASE-USER."""
    delete_data: bool = False
    """Whether the volume goes when the Database does."""


class DatabaseStatus(Model):
    users: dict[str, str] = {}
    """Those that may exist in the server, each with the uid of the Secret whose password has been set."""
    observed_generation: int | None = None
    conditions: list[Condition] = []


@resource("example.com/v1")
class Database(Resource):
    spec: DatabaseSpec = field(default_factory=DatabaseSpec)
    status: DatabaseStatus = field(default_factory=DatabaseStatus)
