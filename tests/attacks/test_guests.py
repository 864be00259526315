from tests.triage.traffic import OUTSIDER, incidents, last, records, run

GUEST = {"src": OUTSIDER, "is_guest_login": 1, "accepted_login": 1}


def test_a_guest_who_touches_one_access_file_is_announced():
    incident = last(records("normal", 1, **GUEST, num_access_files=1))
    assert (incident.kind, incident.severity) == ("guest_abuse", 2)
    assert "access-control file" in incident.sentence


def test_a_user_may_do_that_and_a_guest_may_upload_a_little():
    assert not incidents(run(records("normal", 5, accepted_login=1, num_access_files=1)))
    assert not incidents(run(records("normal", 5, **GUEST, num_file_creations=3)))


def test_a_mistyped_name_before_a_guests_uploads_is_no_password_guessing():
    uploads = records("normal", 4, **GUEST, num_file_creations=12, new_failed_logins=[1, 0, 0, 0])
    incident = last(uploads)
    assert (incident.kind, incident.severity) == ("guest_abuse", 4)
