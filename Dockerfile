# One image is both the Flex Template's launcher and the workers' SDK container.
FROM gcr.io/dataflow-templates-base/python311-template-launcher-base:20261026-rc00 AS launcher

# Python and Beam here have to be the versions that are installed below.
FROM apache/beam_python3.11_sdk:2.78.0

COPY --from=launcher /opt/google/dataflow/python_template_launcher /opt/google/dataflow/python_template_launcher

WORKDIR /template
COPY pyproject.toml setup.py constraints.txt README.md ./
COPY eventgate eventgate
COPY eventgate_ops eventgate_ops
COPY pipeline pipeline
COPY transforms transforms
RUN pip install --no-cache-dir --constraint constraints.txt .

# The name under which this image is pushed. The launcher gives it to the workers.
ARG IMAGE
ENV EVENTGATE_IMAGE=${IMAGE}
ENV FLEX_TEMPLATE_PYTHON_PY_FILE=/template/pipeline/main.py

# Workers start with Beam's entry point; Dataflow overrides it for the launcher.
ENTRYPOINT ["/opt/apache/beam/boot"]
