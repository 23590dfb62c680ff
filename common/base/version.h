/* The release of Salt that Brine follows. Templates and grains see this one; BRINE_VERSION is Brine's own. */
#pragma once

#define SALT_MAJOR 3008
#define SALT_MINOR 6

#define VERSION_QUOTE(number) #number
#define VERSION_TEXT(major, minor) VERSION_QUOTE(major) "." VERSION_QUOTE(minor)
#define SALT_VERSION VERSION_TEXT(SALT_MAJOR, SALT_MINOR)
