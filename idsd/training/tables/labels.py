"""Which class a label belongs to."""

from idsd.detect.verdicts import ANOMALY, CLASSES, DOS, NORMAL, PROBE, R2L, U2R

# The attack types of the Cup's training and test files, grouped as in its scoring.
_NAMES = {
    NORMAL: "benign",
    PROBE: "probing ipsweep mscan nmap portsweep saint satan",
    DOS: "apache2 back land mailbomb neptune pod processtable smurf teardrop udpstorm",
    R2L: "ftp_write guess_passwd imap multihop named phf sendmail snmpgetattack snmpguess spy "
    "warezclient warezmaster worm xlock xsnoop",
    U2R: "buffer_overflow httptunnel loadmodule perl ps rootkit sqlattack xterm",
    ANOMALY: "attack malicious",
}
_CLASS_OF = {
    name: kind for kind, names in _NAMES.items() for name in [CLASSES[kind], *names.split()]
}


def class_of(label: str) -> int:
    """Takes a class, an attack type of KDD 1999, or a type of your own as `probe:masscan`."""
    try:
        return _CLASS_OF[label.partition(":")[0]]
    except KeyError:
        raise ValueError(
            "is not a known label: use a KDD attack type, "
            f"one of {', '.join(CLASSES)}, or CLASS:TYPE"
        ) from None
