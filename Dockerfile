FROM python:3.11-slim

# Triton builds its CUDA launchers with a C compiler.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends gcc libc6-dev \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 10001 hypnic \
    && install --directory --owner hypnic --mode 700 /data

# torch is several gigabytes, so it gets a layer that a change to the source does not rebuild.
COPY requirements.lock /source/
RUN pip install --no-cache-dir --constraint /source/requirements.lock torch
COPY . /source
RUN pip install --no-cache-dir --constraint /source/requirements.lock /source

USER hypnic
WORKDIR /data
ENV HYPNIC_HOME=/data
EXPOSE 8000
ENTRYPOINT ["hypnic"]
CMD ["up", "--host", "0.0.0.0"]
