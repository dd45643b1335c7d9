# From the top of the checkout:  docker build --file deploy/image/Dockerfile --tag logitd .

# Any image of Debian 12. The result holds only the program and its libraries.
ARG BASE=debian:12-slim

FROM ${BASE} AS build
WORKDIR /source
COPY scripts/lib/setup.sh scripts/lib/
RUN bash -c 'source scripts/lib/setup.sh && need_packages "${build_packages[@]}"'
COPY CMakeLists.txt ./
COPY deploy/package.cmake deploy/
COPY proto proto
COPY base base
COPY sampling sampling
COPY mask mask
COPY sequence sequence
COPY library library
COPY service service
COPY clients/c clients/c
COPY clients/llama clients/llama
COPY clients/python-cuda/CMakeLists.txt clients/python-cuda/
COPY clients/python-local clients/python-local
COPY cli cli
COPY scripts/build scripts/
RUN scripts/build
COPY deploy/image/make-root ./
RUN ./make-root build/logitd /image

FROM scratch
COPY --from=build /image /
USER 65532:65532
ENV LOGITD_LOG_FORMAT=json
EXPOSE 50051 9464
ENTRYPOINT ["/usr/bin/logitd"]
# It does not start until it is given LOGITD_TOKEN_FILE or LOGITD_TLS_CLIENT_CA, or else
# LOGITD_ALLOW_UNAUTHENTICATED=true. Metrics take no credentials, so they wait for
# LOGITD_METRICS=0.0.0.0:9464.
CMD ["serve", "--listen", "0.0.0.0:50051"]
