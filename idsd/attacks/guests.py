"""Abuse of a login that anyone may use, such as anonymous FTP."""

import numpy as np
from numpy.typing import NDArray

from idsd.attacks.judges import Columns, Rule
from idsd.attacks.kind import Family, Grouping, Kind, Technique
from idsd.attacks.severity import HIGH, by_attempts
from idsd.attacks.summary import Summary

MANY_UPLOADS = 10  # files created in one connection


def is_abuse(rows: Columns) -> NDArray[np.bool_]:
    is_harmful = (rows["num_access_files"] > 0) | (rows["num_file_creations"] >= MANY_UPLOADS)
    return is_harmful & (rows["is_guest_login"] > 0)


def sentence(abuse: Summary) -> str:
    deed = "touched an access-control file" if abuse.totals.decisive else "uploaded many files"
    return abuse.tell(f"{deed} as a guest at")


def severity(abuse: Summary) -> int:
    return HIGH if abuse.totals.decisive else by_attempts(abuse, abuse.totals.connections)


GUEST_ABUSE = Kind(
    name="guest_abuse",
    meaning="A guest login touches an access-control file, or uploads many files.",
    advice="Check the files, and take away the guest's right to write.",
    signature="Abuse of a guest login",
    signature_id=1_900_303,
    category="Attempted User Privilege Gain",
    technique=Technique("T1078.001", "Default Accounts", "TA0001", "Initial Access"),
    sentence=sentence,
    severity=severity,
    rule=Rule(
        holds=is_abuse,
        reasons={"is_guest_login": 0, "num_access_files": 0, "num_file_creations": 0},
    ),
)

GUESTS = Family(
    name="guests",
    attack_class="r2l",
    grouping=Grouping(
        owner="source",
        connections=3,
        decisive_attributes=("num_access_files",),
        within_seconds=300,
        pause_seconds=900,
    ),
    kinds=(GUEST_ABUSE,),
)
