# Any Debian-like image whose python3 package is 3.11 or later.
ARG BASE=docker.io/library/debian:bookworm-slim

FROM ${BASE} AS runtime
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates python3 libpcap0.8 libcap2-bin \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb

FROM runtime AS build
RUN apt-get update \
    && apt-get install -y --no-install-recommends gcc libc6-dev python3-dev python3-venv
COPY pyproject.toml setup.py README.md /source/
COPY models /source/models
COPY idsd /source/idsd
RUN python3 -m venv /opt/idsd \
    && /opt/idsd/bin/pip install --no-cache-dir "/source[fleet]" \
    && /opt/idsd/bin/pip uninstall -y pip setuptools

FROM runtime
COPY --from=build /opt/idsd /opt/idsd
COPY docker/entrypoint.py /usr/local/bin/idsd
COPY config/docker/idsd.yaml /etc/idsd/
COPY examples/demo.pcap.gz /usr/share/idsd/
# docker/entrypoint.py explains the file capability.
RUN cp -L /usr/bin/python3 /opt/idsd/bin/python-net-raw \
    && setcap cap_net_raw=p /opt/idsd/bin/python-net-raw \
    && find /usr -xdev -type f -perm /6000 -exec chmod a-s {} + \
    && chmod -R a+rX /opt/idsd /etc/idsd /usr/share/idsd \
    && chmod 755 /usr/local/bin/idsd \
    && useradd --uid 10001 --user-group --home-dir /var/lib/idsd --shell /usr/sbin/nologin idsd \
    && install -d -o idsd -g idsd -m 700 /var/lib/idsd

USER 10001:10001
VOLUME /var/lib/idsd
ENV IDSD_HEALTH_URL=http://127.0.0.1:9464/healthz
HEALTHCHECK --interval=30s --timeout=10s --start-period=30s \
    CMD ["python3", "-c", "import os, urllib.request as r; r.build_opener(r.ProxyHandler({})).open(os.environ['IDSD_HEALTH_URL'], timeout=5)"]
ENTRYPOINT ["/usr/local/bin/idsd"]
CMD ["--help"]
