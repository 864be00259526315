from idsd.detect.model import load_model
from idsd.service.pipeline import Pipeline
from tests.packets import CLIENT, START, block, ftp_guessing, merged

SECOND = "10.0.0.67"


def test_a_second_guesser_at_a_service_gets_its_own_incident():
    packets = merged(
        ftp_guessing(tries=90, gap=0.5), ftp_guessing(SECOND, tries=12, time=START + 50)
    )
    alerts = Pipeline(load_model("default")).run([block(packets)])
    assert [each.incident.attacker.address for each in alerts if each.phase == "opened"] == [
        CLIENT,
        SECOND,
    ]
