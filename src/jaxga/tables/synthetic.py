"""A synthetic stand-in with the shape of the paper's table, which is not public."""

import numpy as np
import pandas as pd

SUBJECTS = 31
ROWS_EACH = 20
FEATURES = tuple(f"{camera}_{number}" for camera in ("RGB", "Thermal") for number in range(1, 6))
PLANTED = ("RGB_2", "RGB_4", "Thermal_2", "Thermal_3")


def synthetic_table(seed: int = 0) -> pd.DataFrame:
    """620 rows of 31 subjects, each half stressful and half calm.

    Stress follows RGB_2 x Thermal_2 + RGB_4 x Thermal_3 plus noise, so no column says anything on
    its own. As in the paper's table, every correlation with the label is under 0.1.

    >>> synthetic_table().shape
    (620, 12)
    """
    # The legacy generator's stream is frozen, so the table is the same under every NumPy.
    rng = np.random.RandomState(seed)
    subject = np.repeat(np.arange(SUBJECTS), ROWS_EACH)
    while True:
        habits = 0.3 * rng.standard_normal((SUBJECTS, len(FEATURES)))
        values = (habits[subject] + rng.standard_normal((len(subject), len(FEATURES)))).round(4)
        table = pd.DataFrame(values, columns=list(FEATURES))
        stress = table.RGB_2 * table.Thermal_2 + table.RGB_4 * table.Thermal_3
        stress += 0.6 * rng.standard_normal(len(table))
        stressful = stress > stress.groupby(subject).transform("median")
        if table.corrwith(stressful).abs().max() < 0.1:
            table.insert(0, "subject", [f"S{number + 1:02}" for number in subject])
            return table.assign(label=np.where(stressful, "stressful", "calm"))
