"""What the Secret should hold now. Any replica may take the next step, since each follows from the Secret alone.

1. Well before the authority expires, a new one joins it in the bundle.
2. Once the API server has had that bundle for a while, the new authority issues the serving certificate.
3. The old one leaves the bundle only when it expires, as does all that it issued, so no replica can lag too far.
"""

from collections.abc import Set
from datetime import datetime, timedelta

from trimtab.controller.webhooks.certificates.issuing import Certificates, issue, new_authority

_RENEW_WITH = 0.4  # of the lifetime left
_LONGEST_GRACE = timedelta(minutes=1)


def grace_for(lifetime: timedelta) -> timedelta:
    """How long every API server gets to load a new bundle."""
    return min(lifetime / 10, _LONGEST_GRACE)


def rotated(
    held: Certificates | None, hosts: Set[str], now: datetime, lifetime: timedelta, published_at: datetime | None
) -> Certificates:
    """It is `held` itself if nothing is due. `published_at` is since when its bundle has been everywhere."""
    if held is None or held.authority.certificate.not_valid_after_utc <= now:
        authority = new_authority(now, lifetime)
        return Certificates(authority, (), issue(authority, hosts, now))
    if now >= _reissue_time(held, hosts, now, lifetime, published_at):
        return held._replace(serving=issue(held.authority, hosts, now))
    former = tuple(each for each in held.former if each.not_valid_after_utc > now)
    if now >= _renewal_time(held, lifetime):
        return Certificates(new_authority(now, lifetime), (*former, held.authority.certificate), held.serving)
    return held if former == held.former else held._replace(former=former)


def next_step_time(
    held: Certificates, hosts: Set[str], now: datetime, lifetime: timedelta, published_at: datetime | None
) -> datetime:
    expiries = (each.not_valid_after_utc for each in held.former)
    return min(_reissue_time(held, hosts, now, lifetime, published_at), _renewal_time(held, lifetime), *expiries)


def _renewal_time(held: Certificates, lifetime: timedelta) -> datetime:
    return held.authority.certificate.not_valid_after_utc - lifetime * _RENEW_WITH


def _reissue_time(
    held: Certificates, hosts: Set[str], now: datetime, lifetime: timedelta, published_at: datetime | None
) -> datetime:
    if held.serving is None:
        return now
    expiry = held.serving.certificate.not_valid_after_utc
    if held.serving.is_issued_by(held.authority.certificate):
        return expiry if hosts <= held.serving.hosts else now
    # If some bundle cannot be written, the others should not fail with it when the old certificate expires.
    return min(published_at + grace_for(lifetime), expiry) if published_at else expiry
