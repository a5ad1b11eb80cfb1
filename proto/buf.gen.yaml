version: v2
plugins:
  - local: protoc-gen-go
    out: ..
    opt: module=github.com/truefill/truefill
  - local: protoc-gen-go-vtproto
    out: ..
    opt:
      - module=github.com/truefill/truefill
      - features=marshal+unmarshal+unmarshal_unsafe+size
