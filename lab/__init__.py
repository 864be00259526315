"""Records labelled traffic between real programs in sealed network namespaces."""
