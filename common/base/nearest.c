#include "common/base/nearest.h"

#include <stdint.h>
#include <string.h>
#include <sys/param.h>

enum {
    LONGEST_NAME = 64,
    MOST_EDITS = 3,
    LETTERS_PER_SLIP = 4,
};

/* Counts the letters to add, drop, change or swap with a neighbour. */
static size_t edits_between(const char *left, const char *right)
{
    uint8_t edits[LONGEST_NAME + 1][LONGEST_NAME + 1];
    size_t rows = strlen(left);
    size_t columns = strlen(right);

    if (rows > LONGEST_NAME || columns > LONGEST_NAME)
        return SIZE_MAX;
    for (size_t i = 0; i <= LONGEST_NAME; i++)
        edits[i][0] = edits[0][i] = (uint8_t)i;
    for (size_t i = 1; i <= rows; i++) {
        for (size_t j = 1; j <= columns; j++) {
            int fewest = MIN(edits[i - 1][j], edits[i][j - 1]) + 1;

            fewest = MIN(fewest, edits[i - 1][j - 1] + (left[i - 1] != right[j - 1]));
            if (i > 1 && j > 1 && left[i - 1] == right[j - 2] && left[i - 2] == right[j - 1])
                fewest = MIN(fewest, edits[i - 2][j - 2] + 1);
            edits[i][j] = (uint8_t)fewest;
        }
    }
    return edits[rows][columns];
}

void nearest_offer(struct nearest *nearest, const char *name)
{
    size_t distance = edits_between(nearest->wanted, name);
    size_t allowed = MIN(MOST_EDITS, MAX(1, strlen(nearest->wanted) / LETTERS_PER_SLIP));

    if (distance > allowed || (nearest->best && distance >= nearest->distance))
        return;
    nearest->best = name;
    nearest->distance = distance;
}
