from idsd.features.columns import Attribute

# All are 0 for a connection.
NEIGHBOUR = (
    Attribute(
        "unasked_claims",
        "count",
        "times that it has just told one host, unasked, that this address is its own",
    ),
    Attribute("owner_changes", "count", "times that this address has just changed hands"),
    Attribute(
        "rival_owners", "count", "hosts for whose addresses it has answered lately, beside them"
    ),
    Attribute("other_owner", "bit", "another MAC address has claimed this address"),
    Attribute("other_address", "bit", "this MAC address has another address too"),
    Attribute(
        "rival_offer", "bit", "an earlier server or router gives the same hosts other settings"
    ),
    Attribute(
        "neighbours_missed",
        "count",
        "neighbours that it asked for lately, beyond twice those that answered",
    ),
)
