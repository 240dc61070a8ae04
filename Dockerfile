# BASE is any Linux image with Python 3.11 or later and its venv module.
ARG BASE=docker.io/library/python:3.13-slim

FROM ${BASE} AS build
WORKDIR /source
COPY requirements.lock pyproject.toml README.md ./
COPY app app
# The build backend comes from the lock too, and stays out of the final image.
RUN python3 -m venv /opt/build \
    && /opt/build/bin/pip install --no-cache-dir --constraint requirements.lock hatchling \
    && /opt/build/bin/hatchling build --target wheel \
    && python3 -m venv /opt/rotgauge \
    && /opt/rotgauge/bin/pip install --no-cache-dir --constraint requirements.lock "$(echo dist/*.whl)[postgres]"

FROM ${BASE}
COPY --from=build /opt/rotgauge /opt/rotgauge
RUN mkdir -m 0700 /data && chown 10001:10001 /data
ENV PATH=/opt/rotgauge/bin:$PATH \
    HOME=/data \
    ROTGAUGE_DATA_DIR=/data \
    ROTGAUGE_HOST=0.0.0.0 \
    ROTGAUGE_PORT=8417
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8417
# http.client, since urllib would send this through HTTP_PROXY.
HEALTHCHECK --interval=30s --timeout=5s --start-period=15s CMD ["python3", "-c", "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['ROTGAUGE_PORT'])); c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["rotgauge"]
CMD ["serve"]
