# The first stage has the C compiler that the compiled build needs; the image does not.
FROM python:3.13-trixie AS build
COPY pyproject.toml setup.py requirements.lock README.md LICENSE /source/
COPY src /source/src
RUN python -m venv /opt/cornhill \
    && /opt/cornhill/bin/pip install --no-cache-dir --constraint /source/requirements.lock /source

FROM python:3.13-slim-trixie
COPY --from=build /opt/cornhill /opt/cornhill
RUN useradd --system --uid 10001 cornhill && install -d -o cornhill -m 700 /data
ENV PATH=/opt/cornhill/bin:$PATH NUMBA_CACHE_DIR=/tmp/numba
USER 10001
VOLUME /data
EXPOSE 8400
HEALTHCHECK --start-period=30s CMD ["python", "-c", \
    "import urllib.request as r; r.urlopen('http://127.0.0.1:8400/v1/health', timeout=5)"]
ENTRYPOINT ["cornhill"]
# Plain HTTP: publish the port on loopback only, or to a proxy that supplies TLS.
CMD ["serve", "/etc/cornhill/venue.toml", "--data", "/data", "--host", "0.0.0.0", "--behind-proxy"]
