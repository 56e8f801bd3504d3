FROM python:3.13-slim-trixie

ENV PYTHONUNBUFFERED=1 \
    EARSHOT_DATA_DIR=/data/earshot \
    EARSHOT_MODEL_DIR=/data/models

RUN useradd --uid 10001 --user-group --no-create-home --home-dir /data earshot \
    && install -d -o earshot -g earshot -m 700 /data

# Dependencies first, so that a change of code reuses their layer.
COPY requirements.txt /src/
RUN pip install --no-cache-dir --no-deps --only-binary :all: -r /src/requirements.txt
COPY . /src/
RUN pip install --no-cache-dir --no-deps /src

USER 10001:10001
WORKDIR /data
VOLUME /data

# The first start downloads and prepares the models.
HEALTHCHECK --interval=30s --timeout=10s --start-period=15m \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8477, timeout=5); c.request('GET', '/health'); raise SystemExit(c.getresponse().status != 200)"]

ENTRYPOINT ["earshot"]
CMD ["run"]
