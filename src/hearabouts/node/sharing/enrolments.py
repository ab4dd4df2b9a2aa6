"""Devices' tokens, the same on every node. Admins' tokens and browsers' sessions are not shared.

The table ``shared_tokens`` holds each token as it was when last compared with the records. That tells a token
that was revoked here, by whichever process, from one that has yet to arrive.
"""

import json

from hearabouts.node.access import Tokens
from hearabouts.node.mesh.records import Records
from hearabouts.node.storage.database import Database

__all__ = ["REVOKED", "TOKENS", "compare"]

TOKENS, REVOKED = "tokens", "revoked"  # both by the token's hash; a revocation is never undone

_ENTRY = "json_array(id, device, grants, place, created, heard_as)"
_OWN = f"SELECT lower(hex(hash)), {_ENTRY} FROM tokens WHERE device != ''"


def compare(database: Database, records: Records) -> bool:
    """Bring the two into line. Returns whether a token was revoked."""
    with database.reading() as reader:
        own: dict[str, str] = dict(reader.execute(_OWN).fetchall())
        known: dict[str, str] = dict(reader.execute("SELECT * FROM shared_tokens").fetchall())
    records.put_many(REVOKED, dict.fromkeys(known.keys() - own.keys(), b""))
    revoked = records.items(REVOKED).keys()
    shared = {name: entry.decode() for name, entry in records.items(TOKENS).items()}
    gone = (own.keys() | known.keys() | shared.keys()) & revoked
    told = {
        name: entry
        for name, entry in own.items()
        if name not in gone and (name not in shared or entry != known.get(name))
    }
    heard = {
        name: entry
        for name, entry in shared.items()
        if name not in gone and name not in told and entry != known.get(name)
    }
    if not (gone or told or heard):
        return False
    with database.writing() as writer:
        _revoke(database, own, gone)
        writer.executemany("DELETE FROM shared_tokens WHERE hash = ?", zip(gone))
        for name, entry in heard.items():
            row = (bytes.fromhex(name), *json.loads(entry))
            if name in own:  # a monitor's place has moved with its floor's plan
                writer.execute("UPDATE tokens SET place = ? WHERE hash = ?", (row[4], row[0]))
            elif not writer.execute(
                "INSERT OR IGNORE INTO tokens VALUES (?, ?, ?, ?, ?, ?, ?)", row
            ).rowcount:
                continue  # another token has its id
            writer.execute("REPLACE INTO shared_tokens VALUES (?, ?)", (name, entry))
        writer.executemany("REPLACE INTO shared_tokens VALUES (?, ?)", told.items())
    # Last, so that no other node has a token whose revocation here would go unnoticed.
    entries = {name: entry.encode() for name, entry in told.items()}
    records.put_many(TOKENS, entries | dict.fromkeys(gone & shared.keys()))
    return bool(gone)


def _revoke(database: Database, own: dict[str, str], gone: set[str]) -> None:
    """A device that loses its last token is removed, with its history."""
    tokens, entries = Tokens(database), {name: json.loads(entry) for name, entry in own.items()}
    staying = {entry[1] for name, entry in entries.items() if name not in gone}
    for device in {entry[1] for entry in entries.values()} - staying:
        if tokens.enrolled(device):
            tokens.remove_device(device)
    database.writer.executemany("DELETE FROM tokens WHERE hash = ?", [[bytes.fromhex(n)] for n in gone])
