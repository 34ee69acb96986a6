"""The bundled scenarios, which `channelsim example` lists."""
