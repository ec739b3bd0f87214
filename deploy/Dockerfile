# Built from the project's folder: docker build -f deploy/Dockerfile .
FROM python:3.14-slim-trixie

# pg_dump, pg_restore and psql for `forecast db`, of the same major version as the compose file's server.
RUN apt-get update \
    && apt-get install -y --no-install-recommends postgresql-client-17 \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /app
COPY pyproject.toml requirements.lock README.md alembic.ini ./
COPY migrations migrations
COPY forecasting forecasting
COPY flows flows
ARG EXTRAS=""
RUN pip install --no-cache-dir --constraint requirements.lock ".${EXTRAS:+[$EXTRAS]}" \
    && useradd --uid 10001 --create-home forecast \
    && install -d -o forecast -g forecast -m 700 /data

USER 10001
ENV FORECAST_HOME=/data \
    PREFECT_HOME=/data/prefect \
    DO_NOT_TRACK=1 \
    PREFECT_SERVER_ANALYTICS_ENABLED=false \
    PYTHONUNBUFFERED=1
CMD ["forecast", "serve"]
