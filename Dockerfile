# The lab for any host that runs containers. docs/hosting.md says how to use it.
FROM python:3.13-slim

RUN useradd --create-home --uid 1000 lab
USER lab
WORKDIR /home/lab
ENV PATH=/home/lab/venv/bin:$PATH \
    GRADIO_SERVER_NAME=0.0.0.0

COPY --chown=lab . source
RUN python -m venv venv \
    && pip install --no-cache-dir --prefer-binary ./source \
    && rm -r source

# No visitor should wait for the kernels to compile, or for the network that conversations need.
RUN python -c "from sepcore.ui.page.starting import prepare_installation; prepare_installation()"
ENV HF_HUB_OFFLINE=1

EXPOSE 7860
HEALTHCHECK --start-period=60s CMD ["python", "-c", "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.environ.get('PORT', 7860))); c.request('GET', '/lab/static/icon.svg'); assert c.getresponse().status == 200"]
# Many hosts name the port in PORT.
CMD ["sh", "-c", "exec sepcore app --port \"${PORT:-7860}\""]
