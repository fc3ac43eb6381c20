# Macros that several contracts share, through `macros: {include: [common-macros.yaml]}`.
too_generous(d, v): d > v * 0.1
is_blank(s): s IS NULL OR TRIM(s) = ''
