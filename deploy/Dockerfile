# From the repository's root: docker build --file deploy/Dockerfile --tag crossbook .

FROM rust:1.100-slim-trixie AS rust

FROM python:3.14-slim-trixie AS build
RUN apt-get update && apt-get install --yes --no-install-recommends gcc libc6-dev
COPY --from=rust /usr/local/cargo /usr/local/cargo
COPY --from=rust /usr/local/rustup /usr/local/rustup
ENV CARGO_HOME=/usr/local/cargo RUSTUP_HOME=/usr/local/rustup PATH=/usr/local/cargo/bin:$PATH
COPY . /source
RUN python -m venv /opt/crossbook && /opt/crossbook/bin/pip install --no-cache-dir /source

FROM python:3.14-slim-trixie
RUN useradd --uid 10001 crossbook && install --directory --owner crossbook --mode 700 /data
COPY --from=build /opt/crossbook /opt/crossbook
# A container's loopback is its own, so servers listen everywhere, and need CROSSBOOK_TOKEN.
ENV PATH=/opt/crossbook/bin:$PATH CROSSBOOK_DATA=/data CROSSBOOK_HOST=0.0.0.0
USER 10001
VOLUME /data
EXPOSE 3000 50051
ENTRYPOINT ["crossbook"]
CMD ["engine"]
