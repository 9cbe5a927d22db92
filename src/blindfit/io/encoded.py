"""A file's rows as numbers, before there is a label or a model."""

from collections.abc import Sequence

import numpy as np

from blindfit.arrays import Array
from blindfit.io.roles import assign_roles
from blindfit.io.rows import Rows
from blindfit.io.table import Table
from blindfit.tables.frames import as_frame
from blindfit.tables.kinds import infer_schema
from blindfit.tables.roles import Roles
from blindfit.tables.schema import Schema


def encode_table(
    table: Table, roles: Roles, categorical: Sequence[str] = ()
) -> tuple[Schema, Array]:
    """The columns are typed on all the rows. Notices go to `table.notices`."""
    columns, rows = assign_roles(table, roles, categorical), Rows([table])
    frame = as_frame(rows.read(columns.features, columns.verbatim))
    frame.names, frame.named = tuple(columns.features), table.has_header
    frame.roles = table.with_habits(columns.roles)
    with rows.locating(frame.roles):
        schema, notices = infer_schema(
            frame, np.ones(table.n_rows, bool), columns.categorical, fewest_rows=1
        )
        table.notices += notices
        return schema, schema.encode(frame)
