FROM debian:12 AS build
WORKDIR /src
COPY scripts/install-packages.sh scripts/packages.txt scripts/
RUN scripts/install-packages.sh build \
 && apt-get install -y --no-install-recommends ca-certificates
COPY . .
RUN cmake --preset release -DPLATOON_TESTS=OFF \
 && cmake --build build \
 && deploy/image/assemble.sh build/bin /rootfs

# Nothing but that file set, so scripts/check-image.sh tests all that the image holds.
FROM scratch
COPY --from=build /rootfs /
USER 65532:65532
EXPOSE 10261
ENTRYPOINT ["/usr/bin/platoon"]
CMD ["run"]
