"""kopf gave handlers the old spec. Here the status records what has been done, and each run compares with that."""

import json
import secrets

from trimtab.controller import Context, Grant, Reconciler, Watch
from trimtab.kubeapi import ObjectMeta
from trimtab.kubeapi.builtin.apps_v1 import StatefulSet
from trimtab.kubeapi.builtin.core_v1 import PersistentVolumeClaim, Pod, Secret, Service

from .kinds import ADMIN, Database
from .server import LABEL, service_for, stateful_set_for
from .sql import drop_user, run_sql, set_up_user

KOPF_RECORD = "kopf.zalando.org/last-handled-configuration"


class DatabaseReconciler(Reconciler[Database]):
    writes = (
        StatefulSet,
        Service,
        Watch(Secret, lazy=True),
        Watch(PersistentVolumeClaim, selector=LABEL, verbs=["delete"]),
        Grant(Pod, ["create"], subresource="exec"),
    )
    finalizer = "example.com/database"
    obsolete_finalizers = ("kopf.zalando.org/KopfFinalizerMarker",)
    obsolete_field_managers = ("kopf", "OpenAPI-Generator")  # the second is the official client's

    async def reconcile(self, database: Database, ctx: Context) -> None:
        await take_over_from_kopf(database, ctx)
        logins = {user: await login_for(database, user, ctx) for user in (ADMIN, *database.spec.users)}
        await ctx.apply(service_for(database))
        ctx.require_ready(await ctx.apply(stateful_set_for(database)))

        done = database.status.users
        for user, login in logins.items():
            if done.get(user) != login.metadata.uid:
                done.setdefault(user, "")
                await ctx.save_status()  # first, so that it is dropped even if it leaves the spec after a crash
                await run_sql(ctx, database, set_up_user(user, login.data["password"]))
                done[user] = login.metadata.uid
        for user in sorted(done.keys() - logins.keys()):
            done[user] = ""
            await ctx.save_status()  # so that it is set up again if it comes back after a crash
            await run_sql(ctx, database, drop_user(user))
            await ctx.delete(Secret(metadata=ObjectMeta(name=f"{database.metadata.name}-{user}")))
            del done[user]
        await ctx.prune(Secret)  # of users who left the spec before the server was ready

    async def finalize(self, database: Database, ctx: Context) -> None:
        if database.spec.delete_data:
            for claim in await ctx.list(PersistentVolumeClaim, labels={LABEL: database.metadata.name}):
                await ctx.delete(claim)


async def login_for(database: Database, user: str, ctx: Context) -> Secret:
    """The password is generated once: an apply never overwrites a Secret that this run has read as absent."""
    name = f"{database.metadata.name}-{user}"
    found = await ctx.find(Secret, name)
    password = (found.data.get("password") if found else None) or secrets.token_urlsafe(24).encode()
    return await ctx.apply(
        Secret(metadata=ObjectMeta(name=name), data={"username": user.encode(), "password": password})
    )


async def take_over_from_kopf(database: Database, ctx: Context) -> None:
    """kopf's record names the users that it has made, among them any that left the spec while no operator ran."""
    if record := database.metadata.annotations.get(KOPF_RECORD):
        for user in json.loads(record).get("spec", {}).get("users", []):
            database.status.users.setdefault(user, "")
        await ctx.save_status()
        del database.metadata.annotations[KOPF_RECORD]
        await ctx.update(database)
