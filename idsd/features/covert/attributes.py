from idsd.features.columns import Attribute

# All are 0 for a connection.
COVERT = (
    Attribute(
        "domain_names",
        "count",
        "new names that may hold data, which it looked up under this domain in the last hours",
    ),
    Attribute(
        "domain_data",
        "count",
        "characters of data in those names; those that resemble a web site's fade in a minute",
    ),
    Attribute(
        "missing_domains",
        "count",
        "new domains that it looked up in vain in the last hours; those made of words count less",
    ),
    Attribute("data_pings", "count", "pings and replies between these hosts that held new data"),
)
