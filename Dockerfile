ARG PYTHON_IMAGE=python:3.13-slim

FROM ${PYTHON_IMAGE} AS build
RUN python -m venv --without-pip /opt/trimtab
WORKDIR /source
COPY . .
# The root file system is read-only, so whatever is not compiled here is compiled again at every start.
RUN pip --python /opt/trimtab/bin/python install --no-cache-dir --no-compile --constraint constraints.txt . \
    && python -m compileall -q -j 0 --invalidation-mode unchecked-hash /opt/trimtab/lib

FROM ${PYTHON_IMAGE}
# The base image has no bytecode for the standard library.
RUN python -c "import compileall, re, sysconfig; \
    compileall.compile_dir(sysconfig.get_path('stdlib'), quiet=1, rx=re.compile('/(site-packages|idlelib|test)/'))"
COPY --from=build /opt/trimtab /opt/trimtab
ENV PATH=/opt/trimtab/bin:$PATH
# A number, so that the kubelet can check runAsNonRoot.
USER 65532:65532
EXPOSE 8080 8081 9443
ENTRYPOINT ["trimtab"]
CMD ["run"]
