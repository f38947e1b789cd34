# Writes the tables for outliers_tasks.py: Rscript outliers_tables.R LIBRARIES OUTPUT
#
# LIBRARIES is a folder somewhere under which these R packages are installed or unpacked, as Debian's r-cran-* are:
# AER, caret, dslabs, gclus, ipred, kernlab, MASS, mclust, mlbench, modeldata, robustbase, rrcov and TH.data.
arguments <- commandArgs(TRUE)

# Package, table, and the column with its classes, if any. None is the source of a set in ADBench.
design <- "
  AER CASchools; AER CreditCard card; AER Fatalities; AER HMDA deny; AER NMES1988 health; AER SwissLabor participation;
  caret GermanCredit Class; caret Sacramento type; caret bbbDescr; caret dhfr Y; dslabs gapminder continent;
  dslabs olive area; gclus body Gender; ipred dystrophy Class; kernlab ticdata CARAVAN; MASS Boston; MASS crabs sp;
  MASS gilgais; mclust GvHD.pos; mclust banknote Status; mclust diabetes class; mclust thyroid Diagnosis;
  mlbench DNA Class; mlbench HouseVotes84 Class; mlbench Ozone; mlbench Sonar Class; mlbench Soybean Class;
  mlbench Vehicle Class; mlbench Vowel Class; modeldata Chicago; modeldata ad_data Class; modeldata ames Bldg_Type;
  modeldata attrition Attrition; modeldata biomass; modeldata cells class; modeldata concrete;
  modeldata credit_data Status; modeldata hpc_data class; modeldata lending_club Class; modeldata meats;
  modeldata mlc_churn churn; modeldata pd_speech class; modeldata penguins species; modeldata stackoverflow Remote;
  modeldata wa_churn churn; robustbase NOxEmissions; rrcov OsloTransect X.MAT; rrcov fish Species; rrcov fruit cultivar;
  TH.data GlaucomaM Class"
# The sources of six of ADBench's sets, each with the class of its usual rows.
adbench <- "
  mlbench BreastCancer Class benign; mlbench Ionosphere Class good; mlbench PimaIndiansDiabetes diabetes neg;
  mlbench Shuttle Class Rad.Flow; kernlab spam type nonspam; TH.data wpbc status N"

files <- list.files(arguments[1], "\\.(rda|RData|rdb)$", recursive = TRUE, full.names = TRUE)
tables_of <- function(package) {
  found <- new.env()
  for (file in grep(paste0("/", package, "/data/"), files, fixed = TRUE, value = TRUE)) {
    if (endsWith(file, ".rdb")) lazyLoad(sub(".rdb$", "", file), found) else load(file, found)
  }
  found
}

for (group in c("design", "adbench")) {
  dir.create(folder <- file.path(arguments[2], group), recursive = TRUE, showWarnings = FALSE)
  for (entry in strsplit(trimws(strsplit(get(group), ";")[[1]]), " ")) {
    table <- as.data.frame(get(entry[2], tables_of(entry[1])))
    names(table)[names(table) %in% entry[3]] <- "label"
    if (group == "adbench") {
      # As in ADBench, Shuttle loses its second largest class, and rows with gaps go.
      table <- na.omit(table[table$label != "High", names(table) != "Id"])
      table <- data.frame(data.matrix(table[names(table) != "label"]), label = table$label != entry[4])
    }
    write.csv(table, file.path(folder, paste0(entry[1], "-", entry[2], ".csv")), row.names = FALSE, na = "")
  }
}
