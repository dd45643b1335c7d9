# The process that holds a pod's namespaces.
ARG BASE
FROM ${BASE} AS build
RUN echo 'int pause(void); int main(void) { for (;;) pause(); }' | gcc -static -x c -o /pause -

FROM scratch
COPY --from=build /pause /
ENTRYPOINT ["/pause"]
