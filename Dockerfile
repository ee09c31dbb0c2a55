FROM python:3.12-slim AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY app app
COPY workers workers
COPY migrations migrations
RUN python -m venv /opt/dyetrace && /opt/dyetrace/bin/pip install --no-cache-dir -c constraints.txt .

FROM python:3.12-slim
RUN useradd --system --uid 10001 --create-home dyetrace && install -d -o dyetrace -m 700 /data
COPY --from=build /opt/dyetrace /opt/dyetrace
ENV PATH=/opt/dyetrace/bin:$PATH \
    DYETRACE_DATA_DIR=/data \
    NUMBA_CACHE_DIR=/home/dyetrace/.cache/numba
USER dyetrace
VOLUME /data
EXPOSE 8000
CMD ["dyetrace", "serve", "--host", "0.0.0.0"]
